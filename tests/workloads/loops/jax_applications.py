"""More JAX programs with no marks and a known number of steps. more_cases.json lists them.

Usage: jax_applications.py NAME
"""

import sys

import jax
import jax.numpy as jnp
import numpy as np


def jax_hamiltonian():
    """Bayesian logistic regression by Hamiltonian Monte Carlo. The warm-up adapts the step size."""
    random = np.random.default_rng(0)
    features = jnp.asarray(random.standard_normal((4096, 32), np.float32))
    signs = jnp.asarray(np.sign(random.standard_normal(4096, np.float32)))

    def energy(weights):
        return jnp.sum(jax.nn.softplus(-signs * (features @ weights))) + jnp.sum(weights**2) / 2

    @jax.jit
    def transition(key, weights, size):
        def leapfrog(_, state):
            place, momentum = state
            place = place + size / 2 * momentum
            momentum = momentum - size * jax.grad(energy)(place)
            return place + size / 2 * momentum, momentum

        key, momentum_key, choice_key = jax.random.split(key, 3)
        momentum = jax.random.normal(momentum_key, weights.shape)
        proposal, final = jax.lax.fori_loop(0, 8, leapfrog, (weights, momentum))
        gain = energy(weights) - energy(proposal) + jnp.sum(momentum**2 - final**2) / 2
        chance = jnp.minimum(1.0, jnp.exp(gain))
        return key, jnp.where(jax.random.uniform(choice_key) < chance, proposal, weights), chance

    key, weights, size = jax.random.PRNGKey(0), jnp.zeros(32, jnp.float32), 0.01
    for _ in range(40):
        key, weights, chance = transition(key, weights, size)
        size *= 1.05 if float(chance) > 0.8 else 0.9
    samples = []
    for _ in range(105):
        key, weights, _ = transition(key, weights, size)
        samples.append(weights)
    print(f"step size {size:.4f}, spread {np.std(jax.device_get(samples), axis=0).mean():.4f}")


PROGRAMS = {program.__name__: program for program in (jax_hamiltonian,)}

if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in PROGRAMS:
        sys.exit(__doc__)
    PROGRAMS[sys.argv[1]]()
