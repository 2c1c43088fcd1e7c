"""`fs` is `adapter_fs` to the type checker, and at run time imports each module of it on first use."""

from mutants.toolkit import LazyModule

TYPE_CHECKING = False
if TYPE_CHECKING:
    # mypy sees a submodule only if something imports it. These lead to all the others.
    import adapter_fs
    import adapter_fs.cli
    import adapter_fs.verbs.describe
    import adapter_fs.verbs.inbox
    import adapter_fs.verbs.profile
    import adapter_fs.verbs.send
    import adapter_fs.verbs.session
    import adapter_fs.verbs.team
    import adapter_fs.verbs.watch.loop

    fs = adapter_fs
else:
    fs = LazyModule("adapter_fs")
