"""What the relay knows of plain HTTP, its one wire protocol: how a request starts, and a gateway's error page."""

import re
from http import HTTPStatus

END_OF_HEAD = b"\r\n\r\n"
PAGE_TEXT = b"The gateway could not complete the request"

_REQUEST_LINE = re.compile(rb"[A-Z]+ \S+ HTTP/1\.[01]\r\n")


def is_request(data: bytes) -> bool:
    return bool(_REQUEST_LINE.match(data))


def error_page(status: int) -> bytes:
    title = f"{status} {HTTPStatus(status).phrase}".encode()
    body = b"<html><head><title>%b</title></head><body><h1>%b</h1><p>%b.</p></body></html>\n" % (
        title,
        title,
        PAGE_TEXT,
    )
    head = b"HTTP/1.1 %b\r\nContent-Type: text/html\r\nContent-Length: %d\r\nConnection: close" % (title, len(body))
    return head + END_OF_HEAD + body
