import numba.core.caching

from nearkin.kernels import jit
from nearkin.kernels.jit import kernel


def test_a_kernel_runs_when_no_folder_can_hold_its_cache(monkeypatch, caplog):
    monkeypatch.setattr(jit, "_uncached", [])
    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])

    @kernel
    def double(number):
        return 2 * number

    assert double(21) == 42
    jit._announce.__wrapped__()
    assert caplog.messages[-1].endswith("set NUMBA_CACHE_DIR.")
