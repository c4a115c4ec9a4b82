"""JAX programs. Run one with: python first_jax.py NAME slow|fast"""

from harness import Step, case, main, size

# isort: split
import flax.linen as nn
import jax
import jax.numpy as jnp
import optax


class Mlp(nn.Module):
    widths: tuple[int, ...]
    dtype: type = jnp.bfloat16

    @nn.compact
    def __call__(self, x):
        for width in self.widths[:-1]:
            x = nn.relu(nn.Dense(width, dtype=self.dtype)(x))
        return nn.Dense(self.widths[-1], dtype=self.dtype)(x)


def initialise(model, shape):
    """Makes random parameters and one batch of inputs on the device."""

    @jax.jit
    def make(key):
        inputs = jax.random.normal(key, shape, model.dtype)
        return model.init(key, inputs), inputs

    return make(jax.random.key(0, impl="rbg"))


def trainer(model, shape) -> Step:
    """Returns a step that trains the model to reconstruct its inputs."""
    params, inputs = initialise(model, shape)
    optimizer = optax.adam(1e-5)
    state = (params, jax.jit(optimizer.init)(params))

    def loss(params, x):
        return optax.l2_loss(model.apply(params, x), x).mean(dtype=jnp.float32)

    def update(state, x):
        params, moments = state
        updates, moments = optimizer.update(jax.grad(loss)(params, x), moments)
        return optax.apply_updates(params, updates), moments

    update = jax.jit(update, donate_argnums=0)

    def step():
        nonlocal state
        state = update(state, inputs)

    return step


@case()
def jax_autoencoder_training(fast: bool) -> Step:
    """Trains a float32 Flax autoencoder."""
    jax.config.update("jax_default_matmul_precision", "tensorfloat32" if fast else "highest")
    width = size(4096, 16)
    return trainer(Mlp((width,) * 4, jnp.float32), (size(8192, 8), width))


@case()
def jax_dynamics_rollout(fast: bool) -> Step:
    """Integrates a learned vector field for many time steps."""
    horizon = size(768, 4)
    model = Mlp((128, 128, 64))
    params, start = initialise(model, (size(256, 4), 64))
    final = None

    @jax.jit
    def advance(params, x):
        return x + 0.01 * jnp.tanh(model.apply(params, x))

    def rollout(params, x):
        for _ in range(horizon):
            x = advance(params, x)
        return x

    @jax.jit
    def scanned_rollout(params, x):
        return jax.lax.scan(lambda x, _: (advance(params, x), None), x, length=horizon, unroll=4)[0]

    def step():
        nonlocal final
        final = (scanned_rollout if fast else rollout)(params, start)

    return step


@case()
def jax_calibrated_scoring(fast: bool) -> Step:
    """Scores items with a Flax model and calibrates the scores with a temperature."""
    width = size(4096, 16)
    model = Mlp((width, width, width, 128))
    params, items = initialise(model, (size(49152, 8), width))
    forward = jax.jit(model.apply)
    scores = None

    def make_calibration(temperature):
        return jax.jit(lambda logits: jax.nn.sigmoid(logits / temperature))

    calibration = make_calibration(1.5)

    def step():
        nonlocal scores
        calibrate = calibration if fast else make_calibration(1.5)
        scores = calibrate(forward(params, items))

    return step


@case()
def jax_wide_mlp_training(fast: bool) -> Step:
    """Trains a wide Flax network in mixed precision."""
    width = size(8192, 16)
    return trainer(Mlp((width,) * 3), (size(16384, 8), width))


if __name__ == "__main__":
    main("jax")
