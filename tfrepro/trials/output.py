"""Captured output that cannot fill the host's memory."""

_KEPT_AT_EACH_END = 256 * 1024


class BoundedOutput:
    """Keeps the start and the end of a stream, and counts what it drops between them."""

    def __init__(self) -> None:
        self._head = bytearray()
        self._tail = bytearray()
        self.dropped = 0

    def write(self, data: bytes) -> None:
        room = _KEPT_AT_EACH_END - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        excess = max(0, len(self._tail) - _KEPT_AT_EACH_END)
        del self._tail[:excess]
        self.dropped += excess

    def __str__(self) -> str:
        gap = f"\n[... {self.dropped} bytes left out ...]\n".encode() if self.dropped else b""
        return (self._head + gap + self._tail).decode(errors="replace")
