"""Functions on batched tensors, with no mmdet import.

Shape letters, here and in `mmcrpn.models`:

    T  cascade stages          B  images in the batch
    N  anchors in an image     G  labelled boxes in an image, padded
    K  samples in an image     A  anchors at one place
    C  channels                H, W  height and width

Boxes are (x1, y1, x2, y2) in pixels. On a GPU, the result's shape never depends on a tensor's
values, and no function reads a value back to the host.
"""
