"""The native core, built from cython_ext/, and the little Python that it calls. Private."""
