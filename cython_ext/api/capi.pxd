from switchboard_api cimport sb_api


cdef sb_api api
