"""The decoder's key-value cache."""

from torch import Tensor


class Cache:
    """The keys and values of the positions read so far, in buffers allocated once."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.length = 0
        self._buffers: dict[int, Tensor] = {}  # by layer: [2, batch, heads, capacity, head_width]

    def extend(self, layer: int, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """Store these positions, and return all of the layer's rows, spare ones too."""
        batch, heads, new, head_width = k.shape
        if layer not in self._buffers:
            self._buffers[layer] = k.new_zeros(2, batch, heads, self.capacity, head_width)
        keys, values = self._buffers[layer]
        keys.narrow(2, self.length, new).copy_(k)
        values.narrow(2, self.length, new).copy_(v)
        return keys, values

    def choose(self, bits: Tensor) -> None:
        """After a fork, keep the alternative that `bits` ([batch, 1]) name."""
        self.length -= 1
        for buffer in self._buffers.values():
            zero, one = buffer.narrow(3, self.length - 1, 2).unbind(3)
            zero.lerp_(one, bits[..., None].to(buffer.dtype))
