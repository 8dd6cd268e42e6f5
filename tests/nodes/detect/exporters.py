"""Export a family's models with its makers' own code, and note what that code finds in a picture.

    python exporters.py FAMILY PICTURE

It runs in an environment of its own, in the folder that is to hold the results. Weights are random, but for DETR's.
"""

import json
import math
import sys
from pathlib import Path

import cv2
import torch
from PIL import Image

WIDTH = 320
HEIGHT = 256
OVERLAP = 0.55
NAMES = ["ant", "bee", "cat"]


def note(case, model, picture, rows, names, /, **params):
    """`rows` are left, top, right, bottom, score and class. The threshold goes in the widest gap near the top."""
    rows = sorted(rows, key=lambda row: -row[4])
    count = max(range(3, min(len(rows), 12)), key=lambda at: rows[at - 1][4] - rows[at][4])
    params |= {"model": str(Path(model).absolute()), "threshold": (rows[count - 1][4] + rows[count][4]) / 2}
    found = [[*row[:5], names[int(row[5])]] for row in rows[:count]]
    Path(f"{case}.case.json").write_text(json.dumps({"params": params, "picture": str(picture), "found": found}))


def enliven(model):
    """Fresh networks give the same for every picture, until their normalisation has seen some."""
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    return model.train()


def resized(picture, size):
    """Libraries resize differently, and random transformers magnify that, so those get a picture that fits."""
    name = f"{size[0]}x{size[1]}.png"
    cv2.imwrite(name, cv2.resize(cv2.imread(picture), size))
    return Path(name).absolute()


def batch_of(picture, size=(WIDTH, HEIGHT), is_rgb=True):
    image = cv2.resize(cv2.imread(picture), size)[..., :: -1 if is_rgb else 1].copy()
    seen = torch.from_numpy(image).permute(2, 0, 1).float()
    return torch.stack([seen, torch.full_like(seen, 114), 255 * torch.rand_like(seen), 255 - seen])


def export(model, inputs, file, input_names, output_names, **options):
    torch.onnx.export(
        model.eval(), inputs, file, input_names=input_names, output_names=output_names, dynamo=False, **options
    )
    return file


def ultralytics(picture):
    from ultralytics import RTDETR, YOLO

    cases = {
        "raw": ("yolo11n", {}),
        "any size": ("yolov8n", {"dynamic": True}),
        "with nms": ("yolo11n", {"nms": True, "conf": 1e-5, "iou": OVERLAP}),
        "end to end": ("yolo26n", {"nms": False}),
        "masks": ("yolo11n-seg", {}),
        "rtdetr": ("rtdetr-l", {}),
    }
    for case, (name, options) in cases.items():
        kind = RTDETR if case == "rtdetr" else YOLO
        model = kind(f"{name}.yaml")
        size = (WIDTH, WIDTH if case in ("rtdetr", "any size") else HEIGHT)
        with torch.no_grad():
            for name, bias in model.model.model[-1].named_parameters():
                # Or every box would fill the picture, and every score be next to nothing.
                if name.endswith(".2.bias") and "cv2" in name and len(bias) == 64:
                    bias.copy_(torch.arange(64) % 16 * -0.7)
                elif name.endswith(".2.bias") and "cv3" in name:
                    bias.fill_(-3)
            enliven(model.model).model[-1].train(case != "rtdetr")
            model.model.predict(batch_of(picture, size) / 255)
        file = Path(model.export(format="onnx", imgsz=size[::-1], simplify=False, **options)).rename(f"{case}.onnx")
        task = "segment" if case == "masks" else "detect"
        loaded = kind(str(file)) if case == "rtdetr" else kind(file, task=task)
        result = loaded.predict(picture, imgsz=size[::-1], conf=1e-5, iou=OVERLAP, rect=False)[0]
        note(case, file, picture, result.boxes.data.tolist(), result.names)


def yolox(picture):
    from yolox.config import YoloxNano
    from yolox.data.data_augment import preproc
    from yolox.utils import postprocess

    config = YoloxNano()
    config.num_classes = len(NAMES)
    model = config.get_model()
    with torch.no_grad():
        enliven(model).head.training = False
        model.head(model.backbone(batch_of(picture, is_rgb=False)))
    model.eval()
    image = cv2.imread(picture)
    # The detector pads a raw model's picture only to the network's stride, so the makers' code gets that shape too.
    own_width = 32 * math.ceil(HEIGHT * image.shape[1] / image.shape[0] / 32)
    assert own_width < WIDTH
    for case, decodes, width in ("raw", False, own_width), ("decoded", True, WIDTH):
        tensor, ratio = preproc(image, (HEIGHT, width))
        model.head.decode_in_inference = True
        with torch.no_grad():
            found = postprocess(model(torch.from_numpy(tensor)[None]), len(NAMES), 1e-6, OVERLAP)[0].tolist()
        rows = [[*(edge / ratio for edge in row[:4]), row[4] * row[5], row[6]] for row in found]
        model.head.decode_in_inference = decodes
        file = export(model, torch.zeros(1, 3, HEIGHT, WIDTH), f"{case}.onnx", ["images"], ["output"])
        note(case, file, picture, rows, NAMES, names=NAMES)


class Logits(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, pixel_values):
        outputs = self.model(pixel_values=pixel_values)
        return outputs.logits, outputs.pred_boxes


class Deployed(Logits):
    """The inputs and outputs of RT-DETR's and D-FINE's authors, whose code is in no package."""

    def forward(self, images, sizes):
        logits, boxes = super().forward(images)
        corners = torch.cat([boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., :2] + boxes[..., 2:] / 2], -1)
        scores, pairs = logits.sigmoid().flatten(1).topk(30)
        queries = pairs // len(NAMES)
        chosen = (corners * sizes.repeat(1, 2)[:, None]).gather(1, queries[..., None].repeat(1, 1, 4))
        return pairs - queries * len(NAMES), chosen, scores


def from_transformers(case, model, processor, picture, **options):
    folder = Path(case)
    folder.mkdir()
    model.config.save_pretrained(folder)
    processor.save_pretrained(folder)
    image = Image.open(picture).convert("RGB")
    tensor = processor(image, return_tensors="pt").pixel_values
    with torch.no_grad():
        outputs = model.eval()(pixel_values=tensor)
    found = processor.post_process_object_detection(outputs, 0.0, [image.size[::-1]])[0]
    rows = torch.cat([found["boxes"], found["scores"][:, None], found["labels"][:, None]], 1).tolist()
    export(Logits(model), tensor, str(folder / "model.onnx"), ["pixel_values"], ["logits", "pred_boxes"], **options)
    note(case, folder, picture, rows, model.config.id2label)
    return tensor, rows


def transformers(picture):
    import transformers as library

    picture = resized(picture, (WIDTH, HEIGHT))
    labels = {"id2label": dict(enumerate(NAMES))}
    size = {"width": WIDTH, "height": HEIGHT}
    small = {"decoder_layers": 2, "num_queries": 30, "anchor_image_size": None, **labels}
    for case, kind in ("rtdetr", library.RTDetrForObjectDetection), ("dfine", library.DFineForObjectDetection):
        model = kind(kind.config_class(**small, initializer_range=0.05, freeze_backbone_batch_norms=False))
        with torch.no_grad():
            for name, weights in model.named_parameters():
                if "bbox" in name or "class_embed" in name:
                    weights.normal_(std=0.05)
            enliven(model.eval().model.backbone), enliven(model.model.encoder), enliven(model.model.decoder_input_proj)
            model(pixel_values=batch_of(str(picture)) / 255)
        tensor, rows = from_transformers(case, model, library.RTDetrImageProcessor(size=size), picture)
    inputs = (tensor, torch.tensor([[WIDTH, HEIGHT]]))
    names = ["images", "orig_target_sizes"]
    file = export(Deployed(model), inputs, "deployed.onnx", names, ["labels", "boxes", "scores"])
    note("deployed", file, picture, rows, NAMES, names=NAMES)
    sizes = {"hidden_size": 48, "num_hidden_layers": 2, "intermediate_size": 96, "initializer_range": 0.2}
    model = library.YolosForObjectDetection(library.YolosConfig(image_size=[HEIGHT, WIDTH], **sizes, **labels))
    torch.nn.init.normal_(model.vit.embeddings.detection_tokens, std=3)
    from_transformers("yolos", model, library.YolosImageProcessor(size=size), picture)


def detr(picture):
    import transformers as library

    name = "facebook/detr-resnet-50"
    any_size = {"pixel_values": {2: "height", 3: "width"}}
    model = library.DetrForObjectDetection.from_pretrained(name)
    processor = library.DetrImageProcessor.from_pretrained(name)
    from_transformers("detr", model, processor, picture, dynamic_axes=any_size)


def rfdetr(picture):
    from rfdetr import RFDETRNano

    model = RFDETRNano(pretrain_weights=None, num_classes=len(NAMES) - 1, device="cpu")
    picture = resized(picture, (384, 384))
    found = model.predict(str(picture), threshold=0.0)
    rows = [
        [*box, score, kind]
        for box, score, kind in zip(
            found.xyxy.tolist(), found.confidence.tolist(), found.class_id.tolist(), strict=True
        )
    ]
    model.export(output_dir="rfdetr")
    note("rfdetr", next(Path("rfdetr").glob("*.onnx")), picture, rows, NAMES, names=NAMES)


if __name__ == "__main__":
    torch.manual_seed(0)
    globals()[sys.argv[1]](sys.argv[2])
