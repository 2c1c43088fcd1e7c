"""Decides whether a command must sweep, at the cost of one small file. The sweep itself is imported only then."""

from __future__ import annotations

from adapter_fs.store import journal, transaction

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from adapter_fs.store.transaction import Transaction


def state_path(store: Transaction) -> str:
    return f"{store.root}/index/sweep.json"


def check_state(state: Json) -> None:
    """`started`: when the last pass began. `due`: the first expiry it saw. `cursor`: where it paused, if it did."""
    transaction.check_shape(state, {"started": int, "due": int, "cursor?": list})
    if "cursor" in state:
        transaction.check_rows([state["cursor"]], str, str, str, str)


def is_due(state: Json | None, now: int) -> bool:
    """A pass from the future means that the clock has stepped back, and its `due` cannot be trusted."""
    return state is None or "cursor" in state or not state["started"] <= now < state["due"]


def sweep_if_due(store: Transaction) -> None:
    """The sweep commits by itself, so that a refused command keeps it, and its failure refuses no command."""
    state = store.read(state_path(store), check_state)
    if not is_due(state, store.now):
        return
    from adapter_fs.store import sweep

    try:
        if next_state := sweep.sweep_some(store, state):
            store.write_index(state_path(store), next_state)
        store.commit()
    except OSError as error:
        store.discard()
        store.log.write("warn", "the retention sweep was put off", err=error)
    journal.recover(store.root, store.log)  # The command must not read a sweep that is half in place.
