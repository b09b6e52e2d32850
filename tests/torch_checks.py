"""Checks that need PyTorch. The tests run them in hanka's worker."""

import numpy as np
import torch

from hanka import losses
from hanka.arrays import forward
from hanka.neural import gan, regularizers, supervised
from hanka.neural.autoencoder import cell_losses
from hanka.neural.networks import Members
from hanka.reinforcement.q_learning import Values


def objective(name, k):
    torch.manual_seed(0)
    target, allowed = torch.randn(6, k).double(), torch.rand(6, max(k, 2)) > 0.4
    allowed[:, 0], log_p = True, supervised.log_probabilities
    prior = torch.rand(max(k, 2)).double().softmax(0)
    return {
        "consistency": lambda z: regularizers.kl_divergence(target, z),
        "consistency of numbers": lambda z: regularizers.squared_distance(target, z),
        "entropy": lambda z: regularizers.entropy(log_p(z)),
        "moments": lambda z: gan.mismatch(z, target.T @ target),
        "imbalance": lambda z: regularizers.imbalance(log_p(z), prior),
        "candidates": lambda z: regularizers.outside(log_p(z), allowed),
    }[name]


def gradient_is_right(name, k):
    return torch.autograd.gradcheck(objective(name, k), torch.randn(6, k).double().requires_grad_())


def loss_and_gradient(loss: losses.Loss, y, z):
    found = supervised.LOSSES[loss.name](torch.tensor(y), z := torch.tensor(z).requires_grad_())
    found.sum().backward()
    return found.detach().numpy(), z.grad.numpy()


def pushes():
    """Measure the change from an adversarial push, and from random ones of the same length."""
    torch.manual_seed(0)
    network, x = Members([20, 32, 3], [0]), torch.randn(1, 200, 20)
    z = network(x)
    pushed = regularizers.adversarial(network, x, z, 0.5, regularizers.kl_divergence)
    jostled = x + 0.5 * torch.nn.functional.normalize(torch.randn_like(x), dim=-1)
    moves = (regularizers.kl_divergence(z, network(v)).mean().item() for v in (pushed, jostled))
    return (pushed - x).norm(dim=-1).detach().numpy(), *moves


def members_and_exports():
    network, x = Members([4, 8, 8, 2], [0, 1, 2]), np.random.default_rng(0).normal(size=(5, 4))
    together = network(torch.tensor(x).float().expand(3, -1, -1)).detach().numpy()
    return together, np.array([forward(layers, x) for layers in network.export()])


def row_losses(codec, vectors, scores):
    shape = len(codec.centres), codec.codes[codec.codes > 0].tolist()
    return cell_losses(torch.tensor(vectors).double(), torch.tensor(scores), *shape).sum(-1).numpy()


def values_and_export(senses, observations):
    x = torch.tensor(senses.inputs(senses.keep(observations)))
    network = Values(x, 3, 0)
    return network(x).detach().numpy(), network.policy(senses, 0).values(observations)
