"""One module for each kind of source. A new module here is found by itself, and has two functions:

recognise(path, start) -> str | None    the kind's name, by a file's first bytes; `start` is None for a directory
open_source(request) -> Source          whatever must stay open goes on `request.resources`

No two modules recognise the same thing.
"""
