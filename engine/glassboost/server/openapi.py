"""The server's OpenAPI description, made from the model's own columns."""

from contextlib import suppress
from typing import Any

from glassboost import __version__
from glassboost.data.column import Column
from glassboost.data.parsing.spelling import DURATION
from glassboost.errors import DataError
from glassboost.scoring.inputs import OUTSIDE_FILTER
from glassboost.server.answering import RequestScorer

Json = dict[str, Any]

_MOST_EXAMPLES = 50  # of a column's categories
_NUMBER, _TEXT = {"type": "number"}, {"type": "string"}
_ANY_TEXT = {"type": ["string", "null"], "examples": ["text"]}
_GREATER = {"number": 2, "date": "2025-01-31T00:00:00+00:00"}  # than the usual examples


def example_row(scorer: RequestScorer) -> Json:
    """Return a row that the model accepts, unless its exposure is a formula that few values suit."""
    row = {name: each["examples"][0] for name, each in _describe_columns(scorer).items()}
    # An exposure such as end - start is above 0 only if one of its sources is the greater.
    sources = scorer.encoder.shaping.sources_of(scorer.model.task.roles.exposure)
    changes = [{each.name: _GREATER[each.type]} for each in sources if each.type in _GREATER]
    for change in [{}, *changes] if changes else ():
        with suppress(DataError):
            scorer.predict([row | change])
            return row | change
    return row


def describe_api(scorer: RequestScorer, most_bytes: int) -> Json:
    """Return the OpenAPI 3.1 document of the server."""
    model = scorer.model
    row = _object(_describe_columns(scorer))
    row["required"] = list(scorer.encoder.required)
    if (exposure := model.task.roles.exposure) in scorer.encoder.required:
        row["properties"][exposure] = _NUMBER | {"exclusiveMinimum": 0, "description": "The exposure."}

    always = {"predictions": _list_of({"enum": scorer.classes} if scorer.classes else _NUMBER)}
    if scorer.classes:
        note = f"For each row, in the order of classes. {model.probability_note}".strip()
        always["classes"] = {"const": scorer.classes}
        always["probabilities"] = _list_of(_list_of(_NUMBER)) | {"description": note}
    if model.quantiles:
        always["quantiles"] = {"const": list(model.quantiles)}
        note = "For each row, in the order of quantiles."
        always["predictions"] = _list_of(_list_of(_NUMBER)) | {"description": note}
    if filters := scorer.encoder.check.filters:
        note = (
            f"Whether each row fails one of the model's filters: {'; '.join(each.text for each in filters)}. "
            "It is null for a row that fails none, but lacks a column that one reads."
        )
        always[OUTSIDE_FILTER] = _list_of({"type": ["boolean", "null"]}) | {"description": note}
    unseen = {"type": "object", "additionalProperties": _list_of(_TEXT)}
    sometimes = {"unseen": unseen | {"description": "By column, categories that training never saw."}}
    reason = _object({"column": _TEXT, "reason": _TEXT, "effect": _NUMBER})
    sometimes["reasons"] = _list_of(_list_of(reason)) | {"description": "For each row, the strongest first."}
    how_many = {"type": "integer", "minimum": 0, "description": "The most reasons to give for each row."}
    options: Json = {"reasons": how_many}
    if model.intervals and model.intervals.round is None:
        about = "The share of targets that the prediction intervals should hold, such as 0.9."
        bounds = {"exclusiveMinimum": 0, "maximum": model.intervals.most_coverage}
        coverage: Json = _NUMBER | bounds | {"description": about}
        options["interval"] = coverage
        ends = _list_of(_NUMBER) | {"description": "That end of each row's prediction interval."}
        (sometimes if scorer.interval is None else always).update(interval=coverage, low=ends, high=ends)
    effect = _NUMBER if model.outputs == 1 else _list_of(_NUMBER)
    explained = {
        "shap": _list_of(_object({column.name: effect for column in scorer.features})),
        "base_values": _list_of(effect),
        "unit": {"const": model.raw_unit},
    }
    if model.positive_class is not None:
        explained["positive_class"] = {"const": model.positive_class}

    def post(name: str, summary: str, answer: str) -> Json:
        responses = {
            "200": _body(answer, "An answer for each row, in the order of the rows"),
            "400": _body("Problem", "The body is not JSON"),
            "413": _body(
                "Problem", f"The body is over {most_bytes:,} bytes, or the answer would be too long"
            ),
            "422": _body("Problem", "A row lacks a column, or has a value of the wrong kind"),
        }
        request = _body("Rows", "The rows to score") | {"required": True}
        return {
            "post": {"operationId": name, "summary": summary, "requestBody": request, "responses": responses}
        }

    health = {"operationId": "health", "responses": {"200": _body("Health", "The model is ready")}}
    return {
        "openapi": "3.1.0",
        "info": {"title": f"Glassboost model of {model.target}", "version": __version__},
        "paths": {
            "/predict": post("predict", "Predict", "Predictions"),
            "/explain": post("explain", "Predict, and give each column's SHAP value", "Explanations"),
            "/health": {"get": health},
        },
        "components": {
            "schemas": {
                "Row": row,
                "Rows": _object({"rows": _list_of(_named("Row"))}, options)
                | {"examples": [{"rows": [example_row(scorer)]}]},
                "Predictions": _object(always, sometimes),
                "Explanations": _object(always | explained, sometimes),
                "Problem": _object({"detail": _TEXT}, {"row": {"type": "integer"}, "column": _TEXT}),
                "Health": _object(dict.fromkeys(("status", "target", "loss"), _TEXT) | {"rounds": _NUMBER}),
            }
        },
    }


def _describe_columns(scorer: RequestScorer) -> dict[str, Json]:
    """Return the JSON Schema of each column that a row may have, by its name."""
    encoder = scorer.encoder
    described = {name: _describe(each) for name, each in (encoder.required | encoder.optional).items()}
    features = {each.name for each in scorer.features}
    for source in encoder.shaping.sources:
        if source.type == "text" and source.name not in features:  # the model keeps none of its values
            described[source.name] = _ANY_TEXT
    for name in encoder.optional:
        about = f"{described[name].get('description', '')} Only a filter reads it, so it may be left out."
        described[name] = described[name] | {"description": about.strip()}
    return described


def _describe(column: Column) -> Json:
    """Return the JSON Schema of one column's values."""
    if column.kind == "text":
        return _ANY_TEXT | {"description": "Free text."}
    if column.unit == DURATION:
        about = "A duration or a time of day, with hours, minutes and seconds."
        return {
            "type": ["string", "null"],
            "description": about,
            "examples": [column.to_text((*column.span, 0)[0])],
        }
    if column.needs_offset:
        about = "An ISO 8601 time, with its offset from UTC."
        return {"type": ["string", "null"], "description": about, "examples": ["2024-01-31T18:30:00+01:00"]}
    if column.kind == "number":
        return {"type": ["number", "null"], "examples": [1]}
    if column.kind == "date":
        return {
            "type": ["string", "null"],
            "description": "An ISO 8601 date or time.",
            "examples": ["2024-01-31"],
        }
    if column.index.is_flag:
        return {"type": ["boolean", "null"], "examples": [True]}
    about = f"One of {len(column.categories):,} categories; any other is reported as unseen."
    return {"type": ["string", "null"], "description": about, "examples": column.categories[:_MOST_EXAMPLES]}


def _object(required: Json, optional: Json | None = None) -> Json:
    return {"type": "object", "properties": required | (optional or {}), "required": list(required)}


def _list_of(items: Json) -> Json:
    return {"type": "array", "items": items}


def _named(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _body(name: str, description: str) -> Json:
    return {"description": description, "content": {"application/json": {"schema": _named(name)}}}
