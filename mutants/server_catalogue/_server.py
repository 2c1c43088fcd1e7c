"""`server` is `server_fs` to the type checker, and at run time imports each module of it on first use."""

from mutants.toolkit import LazyModule

TYPE_CHECKING = False
if TYPE_CHECKING:
    import server_fs
    import server_fs.cli

    server = server_fs
else:
    server = LazyModule("server_fs")
