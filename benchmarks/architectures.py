"""Image classifiers as they are usually defined, with the layer names of their published weights."""

import torch
from torch import nn


def _normed(inputs, outputs, size, stride):
    return nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs)


class Residual(nn.Module):
    def __init__(self, inputs, width, stride, bottleneck):
        super().__init__()
        self.outputs = outputs = 4 * width if bottleneck else width
        plan = [(inputs, width, 3, stride), (width, outputs, 3, 1)]
        if bottleneck:
            plan = [(inputs, width, 1, 1), (width, width, 3, stride), (width, outputs, 1, 1)]
        self.depth = len(plan)
        for number, layer in enumerate(plan, start=1):
            for name, module in zip(("conv", "bn"), _normed(*layer), strict=True):
                self.add_module(f"{name}{number}", module)
        same = stride == 1 and inputs == outputs
        self.downsample = nn.Identity() if same else nn.Sequential(*_normed(inputs, outputs, 1, stride))

    def forward(self, x):
        y = x
        for number in range(1, self.depth + 1):
            y = getattr(self, f"bn{number}")(getattr(self, f"conv{number}")(y.relu() if number > 1 else y))
        return (y + self.downsample(x)).relu()


class ResNet(nn.Module):
    def __init__(self, depths, width=64, classes=1000, bottleneck=False, small_images=False):
        super().__init__()
        self.conv1, self.bn1 = _normed(3, width, *((3, 1) if small_images else (7, 2)))
        self.pool = nn.Identity() if small_images else nn.MaxPool2d(3, 2, 1)
        self.levels, channels = len(depths), width
        for level, depth in enumerate(depths):
            blocks = []
            for index in range(depth):
                blocks.append(Residual(channels, width << level, 2 if level and not index else 1, bottleneck))
                channels = blocks[-1].outputs
            self.add_module(f"layer{level + 1}", nn.Sequential(*blocks))
        self.fc = nn.Linear(channels, classes)

    def forward(self, x):
        x = self.pool(self.bn1(self.conv1(x)).relu())
        for level in range(self.levels):
            x = getattr(self, f"layer{level + 1}")(x)
        return self.fc(x.mean((2, 3)))


def _pretrained(model, name):
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    model.load_state_dict(load_file(hf_hub_download(name, "model.safetensors")))
    return model.eval()


def _calibrated(model):
    """Random weights, with the batch statistics of random images, so that each layer keeps its scale."""
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = None
    with torch.no_grad():
        model.train()(torch.randn(64, 3, 32, 32))
    return model.eval()


def resnet18():
    return _pretrained(ResNet([2, 2, 2, 2]), "timm/resnet18.a1_in1k")


def resnet50():
    return _pretrained(ResNet([3, 4, 6, 3], bottleneck=True), "timm/resnet50.a1_in1k")


def resnet20():
    torch.manual_seed(0)
    return _calibrated(ResNet([3, 3, 3], 16, 10, small_images=True))


def vgg11():
    torch.manual_seed(0)
    layers, channels = [], 3
    for widths in ([64], [128], [256, 256], [512, 512], [512, 512]):
        for width in widths:
            layers += [*_normed(channels, width, 3, 1), nn.ReLU()]
            channels = width
        layers.append(nn.MaxPool2d(2))
    return _calibrated(nn.Sequential(*layers, nn.Flatten(), nn.Linear(512, 10)))
