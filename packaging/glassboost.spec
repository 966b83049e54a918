"""The desktop bundle for Linux, Windows and macOS. build.py hands this to PyInstaller."""

import re
import shutil
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.building.osx import BUNDLE
from PyInstaller.config import CONF
from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

HERE, WORK = Path(CONF["specpath"]), Path(CONF["workpath"])
sys.path.insert(0, str(HERE))

from contents import LEFT_OUT, is_wanted, own_modules  # noqa: E402
from icons import write_icon  # noqa: E402
from notices import notices  # noqa: E402
from shipped_kernels import compile_all  # noqa: E402

LOGO = Path(find_spec("glassboost_resources").origin).parent / "icons" / "logo.svg"
KINDS = {"gbm": "model", "gbp": "project"}

found = Analysis(
    [str(HERE / "launch.py")],
    hiddenimports=[*own_modules(), *collect_submodules("pyreadstat"), *collect_submodules("chardet")],
    excludes=LEFT_OUT,
    datas=[
        *collect_data_files("glassboost_resources"),
        *collect_data_files("glassboost", includes=["**/*.pyi"]),
        *collect_data_files("chardet"),
        *copy_metadata("glassboost"),
        *compile_all(WORK / "kernels"),
    ],
    # The kernels' cache folder is named for their sources, and an export copies the text of a module.
    module_collection_mode={"glassboost.kernels": "py", "glassboost.model.export": "pyz+py"},
)
files = [entry for entry in found.binaries + found.datas if is_wanted(entry[0])]

NOTICES = WORK / "THIRD-PARTY-NOTICES.txt"
sources = [Path(source) for _, source, kind in found.pure + files if source and kind != "SYMLINK"]
NOTICES.write_text(notices(sources), encoding="utf-8")

suffix = {"win32": ".ico", "darwin": ".icns"}.get(sys.platform)
icon = suffix and str(write_icon(LOGO, WORK / f"glassboost{suffix}"))
modules = PYZ(found.pure)
programs = [
    EXE(modules, found.scripts, exclude_binaries=True, name=name, console=console, icon=icon, upx=False)
    for name, console in {"glassboost": True, "glassboost-app": False}.items()
]
folder = COLLECT(*programs, files, name="Glassboost", upx=False)
shutil.copy(NOTICES, folder.name)

if sys.platform == "linux":
    shutil.copy(HERE / "linux" / "install.sh", folder.name)
    shutil.copytree(HERE / "linux" / "share", Path(folder.name, "share"))
    shutil.copy(LOGO, Path(folder.name, "share", "glassboost.svg"))

if sys.platform == "darwin":
    BUNDLE(
        folder,
        [(NOTICES.name, str(NOTICES), "DATA")],
        name="Glassboost.app",
        icon=icon,
        bundle_identifier="app.glassboost",
        version=re.match(r"\d+(\.\d+)*", version("glassboost"))[0],
        info_plist={
            "CFBundleExecutable": "glassboost-app",
            "LSBackgroundOnly": False,
            "NSHighResolutionCapable": True,
            "CFBundleDocumentTypes": [
                {
                    "CFBundleTypeName": f"Glassboost {kind}",
                    "CFBundleTypeExtensions": [extension],
                    "CFBundleTypeIconFile": Path(icon).name,
                    "CFBundleTypeRole": "Editor",
                }
                for extension, kind in KINDS.items()
            ],
        },
    )
