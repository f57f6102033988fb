"""This is the call path of `switchboard.hooks`, built from cython_ext/hosts/hooks/."""
