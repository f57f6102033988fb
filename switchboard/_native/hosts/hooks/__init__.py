"""The call path of `switchboard.hooks`, built from cython_ext/hooks/."""
