from tests.sample import sample_result, sample_scan  # noqa: F401
