# Never run. It is here because it is what chooses the backend.
CFLAGS += -Iinc -Ilib -DUSE_EPOLL
