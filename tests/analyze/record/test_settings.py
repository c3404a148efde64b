"""Values that NCCL replaces by others, as `stepdiff doctor --env` finds them."""

import pytest
from made import write
from support import report


@pytest.mark.parametrize(
    ("settings", "finding"),
    [
        ("NCCL_NTHREADS=100", "not a multiple of 32"),
        ("NCCL_LL128_NTHREADS=200", "not a multiple of 32"),
        ("NCCL_LL128_NTHREADS=128", "outside 160 to 640"),
        ("NCCL_NTHREADS=256 NCCL_LL128_NTHREADS=320", None),
        ("NCCL_SOCKET_NTHREADS=16 NCCL_NSOCKS_PERTHREAD=16", "cuts it to 4"),
        ("NCCL_NSOCKS_PERTHREAD=22 NCCL_SOCKET_NTHREADS=3", "cuts it to 21"),
        ("NCCL_SOCKET_NTHREADS=8 NCCL_NSOCKS_PERTHREAD=8", None),
    ],
)
def test_a_value_that_nccl_replaces_is_an_error(tmp_path, settings, finding):
    path = write(tmp_path / "nccl.env", f"export {settings}\n")
    found = report("doctor", "--env", path, status=1 if finding else 0)["findings"]
    assert [finding in one["message"] for one in found] == ([True] if finding else [])
