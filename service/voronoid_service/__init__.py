"""The gRPC server and its metrics."""
