CFLAGS += $(shell pkg-config --cflags switchboard)
LDLIBS += $(shell pkg-config --libs switchboard)

host: host.c
