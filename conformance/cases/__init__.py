"""The cases, one module a topic. `C-nn` ids are those of the protocol's own suite; `X-nn` are this suite's."""
