import pytest

from tfrepro.releases import packed


@pytest.fixture
def in_a_pack(monkeypatch, tmp_path):
    """Have this process take itself for one of a pack, which has no files."""

    def enter(*releases):
        pack = packed.Pack(tmp_path / "unpacked", list(releases))
        monkeypatch.setattr(packed, "current", lambda: pack)
        return pack

    return enter
