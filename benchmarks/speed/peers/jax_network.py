"""The MLP family in float32, with or without its hidden layer and biases."""

import jax.numpy as jnp


def network(weights, inputs):
    if "hidden" in weights:
        inputs = jnp.tanh(inputs @ weights["hidden"].T + weights["hidden_bias"])
    return jnp.tanh(inputs @ weights["output"].T + weights.get("output_bias", 0.0))
