"""One run of the tests is like the next: examples are fixed, and no cache outlives the run."""

import atexit
import os
import shutil
import tempfile

from hypothesis import HealthCheck, configuration, settings

_SCRATCH = tempfile.mkdtemp(prefix="derive-tests-")
atexit.register(shutil.rmtree, _SCRATCH, ignore_errors=True)
os.environ["XDG_CACHE_HOME"] = _SCRATCH
os.environ["MPLBACKEND"] = "agg"
configuration.set_hypothesis_home_dir(_SCRATCH)

settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")
