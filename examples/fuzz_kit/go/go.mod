module example/replies

go 1.19
