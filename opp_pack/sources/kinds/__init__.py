"""One module for each kind of source. A new module here is found by itself. It has:

recognise(path, start) -> str | None    the kind's name, by a file's first bytes; `start` is None for a directory
open_source(request) -> Source          whatever must stay open goes on `request.resources`
SUFFIXES                                the kind by file name, so that its reader can say how a file is damaged

No two modules recognise the same thing.
"""
