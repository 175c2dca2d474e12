"""The discovery document from which Google's clients build their Perspective service."""

from typing import Any

from fastapi import APIRouter, Request

from marqab.web.dependencies import needs, site_url

router = APIRouter(tags=["compatible"], dependencies=[needs("classify")])

_STRING, _NUMBER, _BOOLEAN = {"type": "string"}, {"type": "number"}, {"type": "boolean"}
_STRINGS = {"type": "array", "items": _STRING}
_PROPERTIES: dict[str, dict[str, Any]] = {
    "AnalyzeCommentRequest": {
        "comment": {"$ref": "TextEntry"},
        "requestedAttributes": {
            "type": "object",
            "additionalProperties": {"$ref": "AttributeParameters"},
        },
        "languages": _STRINGS,
        "spanAnnotations": _BOOLEAN,
        "dropUnsupportedAttributes": _BOOLEAN,
        "doNotStore": _BOOLEAN,
        "clientToken": _STRING,
    },
    "TextEntry": {"text": _STRING, "type": _STRING},
    "AttributeParameters": {"scoreType": _STRING, "scoreThreshold": _NUMBER},
    "AnalyzeCommentResponse": {
        "attributeScores": {"type": "object", "additionalProperties": {"$ref": "AttributeScores"}},
        "languages": _STRINGS,
        "detectedLanguages": _STRINGS,
        "clientToken": _STRING,
    },
    "AttributeScores": {
        "summaryScore": {"$ref": "Score"},
        "spanScores": {"type": "array", "items": {"$ref": "SpanScore"}},
    },
    "SpanScore": {
        "begin": {"type": "integer"},
        "end": {"type": "integer"},
        "score": {"$ref": "Score"},
    },
    "Score": {"value": _NUMBER, "type": _STRING},
}
_ANALYZE = {
    "id": "commentanalyzer.comments.analyze",
    "path": "v1alpha1/comments:analyze",
    "httpMethod": "POST",
    "description": "Scores one comment in Arabic, French or English.",
    "parameters": {},
    "request": {"$ref": "AnalyzeCommentRequest"},
    "response": {"$ref": "AnalyzeCommentResponse"},
}


@router.get("/$discovery/rest")
async def discovery_document(request: Request) -> dict[str, Any]:
    """Give this address as `discoveryServiceUrl`, and a token as `developerKey`."""
    root = f"{site_url(request)}/"
    return {
        "kind": "discovery#restDescription",
        "discoveryVersion": "v1",
        "id": "commentanalyzer:v1alpha1",
        "name": "commentanalyzer",
        "version": "v1alpha1",
        "title": "Marqab's Perspective-compatible API",
        "protocol": "rest",
        "rootUrl": root,
        "baseUrl": root,
        "servicePath": "",
        "parameters": {"key": {**_STRING, "location": "query"}},
        "schemas": {
            name: {"id": name, "type": "object", "properties": properties}
            for name, properties in _PROPERTIES.items()
        },
        "resources": {"comments": {"methods": {"analyze": _ANALYZE}}},
    }
