from .abi cimport sbo_api


cdef void offer_services(sbo_api *api) noexcept
