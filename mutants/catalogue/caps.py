"""Flaws in the caps on text (4.4.1.e, 4.5.11)."""

from __future__ import annotations

from mutants.catalogue import fs, mutant
from mutants.toolkit import Original


@mutant(
    "cap-itself-refused",
    replaces="adapter_fs.wire.requests:exceeds",
    only="session heartbeat",
    breaks="4.4.1.e",
    fails={"X-36": "It gives a heartbeat each text at its cap."},
    pure=True,
)
def refuse_the_cap(actual: int, limit: int) -> bool:
    """Refuses a heartbeat's text that is exactly at its cap."""
    return actual >= limit


@mutant(
    "join-label-uncapped",
    replaces="adapter_fs.wire.requests:human_label",
    only="team join",
    breaks="4.5.11.a",
    fails={"X-39": "It joins with a label over the cap."},
    pure=True,
)
def accept_any_label(document: fs.aliases.Json) -> str | None:
    """Caps the label on `team create`, and not on `team join`."""
    return fs.wire.requests.optional_text(document, "human_label") or None


@mutant(
    "key-uncapped",
    replaces="adapter_fs.wire.requests:idempotency_key",
    breaks="4.5.11.a",
    fails={"X-38": "It sends with a key over the cap."},
    pure=True,
)
def accept_any_key(document: fs.aliases.Json) -> str | None:
    """Has no cap on an idempotency key, which it only hashes."""
    return fs.wire.requests.optional_text(document, "idempotency_key") or None


@mutant(
    "workspace-label-cut",
    replaces="adapter_fs.wire.requests:workspace_label",
    breaks="4.5.11.a",
    fails={"X-35": "It registers with a workspace label over the cap, and expects a refusal."},
)
def cut_to_fit(document: fs.aliases.Json) -> str | None:
    """Cuts a workspace label to its cap, as a lax SQL `varchar` does."""
    label = fs.wire.requests.optional_text(document, "workspace_label")
    return label and label[: fs.advertised.limits()["max_workspace_label_chars"]]


@mutant(
    "watch-model-uncapped",
    replaces="adapter_fs.wire.requests:model",
    only="message watch",
    breaks="4.5.11.a",
    fails={"X-37": "It gives a watch's heartbeat a model over the cap."},
)
def accept_any_model(document: fs.aliases.Json) -> str | None:
    """Has no cap on the model in a watch's heartbeat."""
    return fs.wire.requests.optional_text(document, "model")


@mutant(
    "cap-names-struct-field",
    replaces="adapter_fs.errors:too_long",
    only="session register",
    breaks="4.3.f",
    fails={
        (
            "C-16",
            "C-44",
            "C-46",
            "C-47",
            "X-35",
            "X-90",
        ): "Each registers with text over a cap, and reads `details.field`.",
    },
)
def name_the_struct_field(
    original: Original[fs.errors.ProtocolError], field: str, limit: int, actual: int, unit: str
) -> fs.errors.ProtocolError:
    """Names a registration's oversize member in CamelCase, as a Go validator does by default."""
    return original(field.title().replace("_", ""), limit, actual, unit)


@mutant(
    "unkept-description-uncapped",
    on="fewest-capabilities",
    replaces="adapter_fs.wire.requests:session_description",
    breaks="4.5.11.a",
    fails={("C-16", "X-35", "X-36"): "Each gives a description over the cap, whatever the adapter advertises."},
    pure=True,
)
def ignore_any_description(document: fs.aliases.Json) -> None:
    """Does not look at a description, as it keeps none."""
