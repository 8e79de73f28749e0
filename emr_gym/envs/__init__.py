"""The Gymnasium faces of the engine: one environment, and a natively batched one."""
