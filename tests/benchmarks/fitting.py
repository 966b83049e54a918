"""`fit`, binning included, beside every peer with matched settings."""

from measuring import duration, geometric_mean, heading, in_turn, row
from peers import PEERS, Recipe, glassboost
from problems import generate, real_tables

LEAFWISE = Recipe(depth=None, leaves=31, policy="leafwise")
GENERATED = {
    "1,000 × 8": ((1000, 8), Recipe()),
    "10,000 × 20, regression, float64": ((10_000, 20, "regression", "float64"), Recipe()),
    "10,000 × 20, leaf-wise": ((10_000, 20), LEAFWISE),
    "100,000 × 28": ((100_000, 28), Recipe()),
    "100,000 × 28, depth 3, DataFrame": ((100_000, 28, "binary", "frame"), Recipe(depth=3)),
    "100,000 × 28, depth 10": ((100_000, 28, "regression"), Recipe(depth=10)),
    "100,000 × 28, symmetric": ((100_000, 28), Recipe(policy="symmetric")),
    "200,000 × 28, leaf-wise": ((200_000, 28), LEAFWISE),
    "200,000 × 28, half the rows, validation": ((200_000, 28), Recipe(subsample=0.5, validation=True)),
    "200,000 × 28, a fifth missing": ((200_000, 28, "regression", "missing"), Recipe()),
    "200,000 × 18, 8 categorical": ((200_000, 10, "binary", "categories"), Recipe()),
    "20,000 × 16, 26 classes": ((20_000, 16, "multiclass"), Recipe()),
    "200,000 × 200": ((200_000, 200), Recipe()),
    "10,000 × 2,000": ((10_000, 2000), Recipe(rounds=30)),
    "100,000 × 2,000, sparse": ((100_000, 2000, "binary", "sparse"), Recipe()),
    "1,000,000 × 28": ((1_000_000, 28), Recipe()),
    "5,000,000 × 28, 30 rounds": ((5_000_000, 28), Recipe(rounds=30)),
}


def cases(folder, only=""):
    for name, (shape, recipe) in GENERATED.items():
        if only in name:
            yield name, generate(*shape), recipe
    for name, problem in real_tables(folder):
        if only in name and not problem.roles:
            yield name, problem, Recipe()


def main(folder, only=""):
    """The matched peer grows the same kind of tree: CatBoost for symmetric trees, otherwise XGBoost."""
    libraries, ratios = {"Glassboost": glassboost, **PEERS}, {}
    for task in (
        "binary",
        "regression",
        "multiclass",
    ):  # so that nobody is timed while importing or compiling
        for library in libraries.values():
            library(generate(3000, 5, task, "categories"), Recipe(rounds=2))()
    heading("Table", *libraries, "Lead", "Loss ratio")
    for name, problem, recipe in cases(folder, only):
        fits = {library: fit for library, make in libraries.items() if (fit := make(problem, recipe))}
        times, predictors = in_turn(fits)
        losses = {library: problem.loss(predict(problem.X_test)) for library, predict in predictors.items()}
        lead = min(time for library, time in times.items() if library != "Glassboost") / times["Glassboost"]
        excess = losses["Glassboost"] / losses["CatBoost" if recipe.policy == "symmetric" else "XGBoost"]
        if excess <= 1.01:
            ratios[name] = lead
        cells = (
            f"{duration(times[each])} ({losses[each]:.4g})" if each in fits else "–" for each in libraries
        )
        row(name, *cells, f"{lead:.1f}×" if name in ratios else f"({lead:.1f}×)", f"{excess:.3f}")
    if ratios:
        worst = min(ratios, key=ratios.get)
        print(
            f"\nOver the {len(ratios)} rows with a loss ratio of at most 1.01, the geometric mean lead is ",
            end="",
        )
        print(f"{geometric_mean(list(ratios.values())):.1f}×, and the least {ratios[worst]:.1f}× ({worst}).")
