"""The wire protocol: .proto files, their stubs, and the conversion between arrays and messages."""
