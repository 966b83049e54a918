import asyncio
import io
import json
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx
import jsonschema
import numpy as np
import pandas as pd
import pytest
import uvicorn
from fastapi import FastAPI, Response
from numpy.testing import assert_allclose, assert_array_equal

import glassboost as gb
from glassboost.server import answering
from glassboost_resources.samples import SAMPLES


def records(frame):
    return json.loads(frame.to_json(orient="records", date_format="iso", double_precision=15))


@pytest.fixture(scope="module")
def serve():
    """Starts the real server on a free loopback port, and gives a client of it."""
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        servers, run = [], uvicorn.Server.run
        patch.setattr(uvicorn.Server, "run", lambda self, *more: (servers.append(self), run(self, *more)))
        threads = []

        def start(model, **options):
            addresses, is_ready = [], threading.Event()
            options |= {"port": 0, "ready": lambda address: (addresses.append(address), is_ready.set())}
            threads.append(threading.Thread(target=gb.serve, args=[model], kwargs=options, daemon=True))
            threads[-1].start()
            assert is_ready.wait(300)
            return stack.enter_context(httpx.Client(base_url=addresses[0], trust_env=False, timeout=60))

        yield start
        stack.close()
        for server in servers:
            server.should_exit = True
        for thread in threads:
            thread.join()


@pytest.fixture(scope="module")
def churn(serve, table_for):
    frame = (
        table_for("log_loss")[0]
        .round({"size": 6, "gappy": 6, "years": 6})
        .assign(id=lambda rows: [f"C{n}" for n in rows.index])
    )
    model = gb.train(frame, "y", positive_class="no", n_estimators=20).with_cutoff(0.3)
    return frame, model, serve(model, max_body=0.2, allow_hosts=["models.example"])


@pytest.mark.parametrize("loss", ["log_loss", "softmax", "squared_error", "poisson", "lambdamart", "cox"])
def test_answers_equal_the_library_and_fit_the_description(serve, table_for, loss):
    frame, roles = table_for(loss)
    model, frame = (
        gb.train(frame, "y", **roles, loss=loss, n_estimators=15),
        frame[:60].round({"size": 6, "gappy": 6, "years": 6}),
    )
    client, rows, shap = serve(model), records(frame), model.shap(frame)
    predicted, explained = (
        client.post(path, json={"rows": rows}).json() for path in ("/predict", "/explain")
    )
    assert predicted["predictions"] == explained["predictions"] == model.predict(frame).tolist()
    if model.classes is not None:
        assert predicted["classes"] == model.classes.tolist()
        assert_array_equal(predicted["probabilities"], model.predict_proba(frame))
    assert_allclose([[each[name] for name in shap.columns] for each in explained["shap"]], shap.values)
    assert_allclose(explained["base_values"], shap.base_values)
    alone = [client.post("/predict", json={"rows": [row]}).json() for row in rows[:20]]
    key = "predictions" if model.classes is None else "probabilities"
    assert_allclose([each[key][0] for each in alone], predicted[key][:20], rtol=1e-12)

    api = client.get("/openapi.json").json()
    for name, value in (("Rows", {"rows": rows}), ("Predictions", predicted), ("Explanations", explained)):
        jsonschema.validate(value, api | {"$ref": f"#/components/schemas/{name}"})
    assert client.post("/predict", json=api["components"]["schemas"]["Rows"]["examples"][0]).is_success
    assert client.post("/explain", json={"rows": []}).json()["shap"] == []
    if loss == "poisson":
        for years in (0, None):
            refusal = client.post("/predict", json={"rows": [rows[0], rows[1] | {"years": years}]}).json()
            assert (refusal["row"], refusal["column"]) == (1, "years")


def test_it_keeps_the_cut_off_and_the_positive_class(churn):
    frame, _, client = churn
    answer = client.post("/explain", json={"rows": records(frame[:200])}).json()
    chances = np.array(answer["probabilities"])[:, answer["classes"].index("no")]
    assert ((chances > 0.3) & (chances < 0.5)).any()
    assert answer["predictions"] == np.where(chances > 0.3, "no", "yes").tolist()
    raw = np.add([sum(each.values()) for each in answer["shap"]], answer["base_values"])
    assert_allclose(1 / (1 + np.exp(-raw)), chances)
    assert answer["positive_class"] == "no" and "id" not in answer["shap"][0]


def test_untidy_rows_score_as_the_same_file_does(churn, tmp_path):
    _, model, client = churn
    text = "SIZE,age,Gappy,plan,town,when\n1.5,3,N/A, Plus,?,2024-03-02 14:00\n-2,7,,gold,TOWN 3,2 Mar 2024\n"
    (tmp_path / "new.csv").write_text(text)
    gb.predict_file(model, tmp_path / "new.csv", tmp_path / "scored.csv")
    rows = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False).to_dict("records")
    answer = client.post("/predict", content=json.dumps({"rows": rows}).encode("utf-8-sig")).json()
    assert_allclose(answer["probabilities"], pd.read_csv(tmp_path / "scored.csv").filter(like="probability"))
    assert answer["unseen"] == {"plan": ["gold"]}


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("size", "large"),
        ("size", [1]),
        ("size", 10**400),
        ("plan", {"a": 1}),
        ("when", "soon"),
        ("when", "2024-02-30"),
        ("when", "03/04/2024"),
        ("when", 1700000000),
        ("town", ...),
    ],
    ids=lambda each: str(each)[:12],
)
def test_a_bad_row_is_named_with_its_column(churn, column, value):
    frame, _, client = churn
    rows = [row | {"size": str(row["size"])} for row in records(frame[:5])]
    rows[3] = {name: each for name, each in (rows[3] | {column: value}).items() if each is not ...}
    reply = client.post("/predict", json={"rows": rows})
    assert (reply.status_code, reply.json()["row"], reply.json()["column"]) == (422, 3, column)
    assert repr(column) in reply.json()["detail"]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"", 400),
        (b'{"rows": [', 400),
        (b"\xff\xfe", 400),
        (b"[" * 50_000, 400),
        (b"[]", 422),
        (b'{"rows": {}}', 422),
        (b'{"rows": [[1, 2]]}', 422),
        (b'{"rows": []}'.ljust(200_000), 200),
        (b'{"rows": []}'.ljust(200_001), 413),
        (b" " * 5_000_000, 413),
    ],
    ids=lambda each: str(each)[:12],
)
def test_a_bad_body_is_refused_and_the_server_goes_on(churn, body, status):
    client = churn[2]
    for content in (body, iter([body[:5], body[5:]])):  # with a stated length, and in chunks
        assert client.post("/predict", content=content).status_code == status
    assert client.get("/health").json() == {"status": "ok", "target": "y", "loss": "log_loss", "rounds": 20}


def test_an_answer_has_a_limit_too(churn, monkeypatch):
    frame, _, client = churn
    monkeypatch.setattr(answering, "MOST_NUMBERS", 70)
    assert client.post("/predict", json={"rows": records(frame[:11])}).is_success
    reply = client.post("/explain", json={"rows": records(frame[:11])})
    assert reply.status_code == 413 and "at most 10 rows" in reply.text


def test_it_listens_on_loopback_and_answers_only_to_known_names(churn):
    client = churn[2]
    assert client.base_url.host == "127.0.0.1"
    for name, status in (("localhost", 200), ("models.example", 200), ("other.example", 400)):
        assert client.post("/predict", json={"rows": []}, headers={"Host": name}).status_code == status
    assert client.get("/predict").status_code == 405 and client.get("/docs").is_success


def test_requests_at_once_get_their_own_answers(churn):
    frame, model, client = churn
    batches = [frame[start : start + (1, 150)[start % 2]] for start in range(24)]
    with ThreadPoolExecutor(6) as pool:
        replies = pool.map(lambda rows: client.post("/predict", json={"rows": records(rows)}), batches)
        for rows, reply in zip(batches, replies, strict=True):
            assert_allclose(reply.json()["probabilities"], model.predict_proba(rows))


def test_the_app_can_be_mounted_behind_a_users_middleware(churn):
    inner, outer = gb.server_app(churn[1]), FastAPI()

    @inner.middleware("http")
    async def ask_for_key(request, proceed):
        return await proceed(request) if "key" in request.headers else Response(status_code=401)

    outer.mount("/churn", inner)

    async def ask(**headers):
        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(outer), base_url="http://localhost"
        ) as client:
            return await client.post("/churn/predict", json={"rows": records(churn[0][:1])}, headers=headers)

    assert asyncio.run(ask()).status_code == 401
    assert asyncio.run(ask(key="1")).json()["predictions"] == churn[1].predict(churn[0][:1]).tolist()


def test_it_says_why_it_cannot_start(churn, monkeypatch):
    model = churn[1]
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(gb.SettingError, match="Cannot listen"),
    ):
        gb.serve(model, port=taken.getsockname()[1])
    for options in ({"port": 70_000}, {"port": 0, "max_body": 0}, {"port": 0, "allow_hosts": ["a*b"]}):
        with pytest.raises(gb.SettingError):
            gb.serve(model, **options)
    monkeypatch.setitem(sys.modules, "fastapi", None)
    with pytest.raises(gb.GlassboostError, match=r'pip install "\.\[server\]"'):
        gb.serve(model, port=0)


def test_the_command_serves_a_file_as_the_guide_shows(tmp_path):
    gb.train(gb.read_table(SAMPLES[0].path), "churned", n_estimators=5).save(tmp_path / "churn.gbm")
    body = (
        (Path(__file__).parents[2] / "docs" / "serving.md").read_text("utf-8").split("-d '")[1].split("'")[0]
    )
    command = [sys.executable, "-m", "glassboost_app.cli", "serve", "churn.gbm", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[3]
            assert address.startswith("http://127.0.0.1:")
            answer = httpx.post(f"{address}/predict", content=body, trust_env=False, timeout=60).json()
        finally:
            server.terminate()
    expected = gb.load(tmp_path / "churn.gbm").predict_proba(json.loads(body)["rows"])
    assert answer["probabilities"] == expected.tolist() and "unseen" not in answer
