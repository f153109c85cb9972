"""The payload of a packet: the layers that keep its promise, and the quality that they reach."""
