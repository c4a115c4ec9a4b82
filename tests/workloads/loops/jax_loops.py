"""JAX programs with no marks and a known number of steps. cases.json lists them.

Usage: jax_loops.py NAME
"""

import sys

import jax
import jax.numpy as jnp
import numpy as np


def jax_training():
    random = np.random.default_rng(0)
    shapes = [(256, 512), (512, 512), (512, 16)]
    parameters = [(jnp.asarray(0.05 * random.standard_normal(s, np.float32)), jnp.zeros(s[1])) for s in shapes]

    def loss_of(parameters, x, targets):
        for weights, bias in parameters:
            x = jnp.tanh(x @ weights + bias)
        return jnp.mean((x - targets) ** 2)

    @jax.jit
    def train(parameters, x, targets):
        loss, gradients = jax.value_and_grad(loss_of)(parameters, x, targets)
        return jax.tree_util.tree_map(lambda value, gradient: value - 0.05 * gradient, parameters, gradients), loss

    for step in range(1, 241):
        x = random.standard_normal((128, 256), np.float32)
        parameters, loss = train(parameters, x, np.tanh(x[:, :16]))
        if step % 20 == 0:
            print(f"{step}: loss {float(loss):.4f}")
    jax.block_until_ready(parameters)


def jax_spectral():
    """The Allen-Cahn equation: the reaction is compiled, the diffusion is not."""
    size, interval = 512, 0.1
    waves = 2 * np.pi * np.fft.fftfreq(size)
    decay = jnp.asarray(np.exp(-interval * (waves[:, None] ** 2 + waves**2)).astype(np.float32))
    field = 0.1 * jax.random.normal(jax.random.PRNGKey(0), (size, size))

    @jax.jit
    def react(field):
        return field + interval / 2 * (field - field**3)

    for step in range(1, 176):
        field = react(field)
        field = jnp.fft.ifft2(jnp.fft.fft2(field) * decay).real
        field = react(field)
        if step % 25 == 0:
            print(f"{step}: mean {float(field.mean()):.4f}, peak {float(jnp.abs(field).max()):.4f}")
    field.block_until_ready()


PROGRAMS = {program.__name__: program for program in (jax_training, jax_spectral)}

if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in PROGRAMS:
        sys.exit(__doc__)
    PROGRAMS[sys.argv[1]]()
