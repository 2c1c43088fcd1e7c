"""`fs` is `adapter_fs` to the type checker, and at run time imports each module of it on first use."""

from mutants.toolkit import LazyModule

TYPE_CHECKING = False
if TYPE_CHECKING:
    # mypy sees a submodule only if it is imported here, or at the top of one that is.
    import adapter_fs
    import adapter_fs.cli
    import adapter_fs.store.sweep
    import adapter_fs.verbs.admin
    import adapter_fs.verbs.describe
    import adapter_fs.verbs.inbox
    import adapter_fs.verbs.move
    import adapter_fs.verbs.profile
    import adapter_fs.verbs.send
    import adapter_fs.verbs.session
    import adapter_fs.verbs.take_in
    import adapter_fs.verbs.team
    import adapter_fs.verbs.watch.loop

    fs = adapter_fs
else:
    fs = LazyModule("adapter_fs")
