"""Comparing an optimized model with the model itself in f64."""

import copy

import torch
from references import assert_near
from torch import nn
from torch.utils import _pytree as pytree


def trained(model):
    """Gives each batch norm statistics that would show if it were folded wrongly."""
    for module in model.modules():
        if isinstance(module, nn.modules.batchnorm._BatchNorm):
            for tensor in (module.weight, module.running_var):
                nn.init.uniform_(tensor, 0.5, 1.5)
            for tensor in (module.bias, module.running_mean):
                nn.init.normal_(tensor, std=0.2)
    return model.eval()


def assert_same_function(fast, model, *args, tolerance=None, **kwargs):
    exact = pytree.tree_map_only(torch.Tensor, torch.Tensor.double, (args, kwargs))
    with torch.no_grad():
        expected, structure = pytree.tree_flatten(
            copy.deepcopy(model).double()(*exact[0], **exact[1])
        )
        got, got_structure = pytree.tree_flatten(fast(*args, **kwargs))
    assert got_structure == structure
    for one, wanted in zip(got, expected):
        if isinstance(wanted, torch.Tensor):
            assert_near(one, wanted, tolerance)
            assert one.is_contiguous() or not wanted.is_contiguous()
        else:
            assert one == wanted
