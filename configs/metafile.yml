# No trained weights or reproduced results are published, so the models list neither.
Collections:
  - Name: C-RPNs
    README: configs/README.md
    Paper:
      Title: "C-RPNs: Promoting Object Detection in real world via a Cascade Structure of Region Proposal Networks"
  - Name: ProbaNet
    README: configs/README.md
    Paper:
      Title: "ProbaNet: Proposal-balanced Network for Object Detection"
  - Name: mmcrpn baselines
    README: configs/README.md

Models:
  - Name: crpn_r18_recipe
    In Collection: C-RPNs
    Config: configs/crpn_r18_recipe.py
    Metadata: {Training Data: COCO-format data}
  - Name: crpn_r50_fpn_coco
    In Collection: C-RPNs
    Config: configs/crpn_r50_fpn_coco.py
    Metadata: {Training Data: COCO-format data}
  - Name: crpn_vgg16_2stages_bsbdv
    In Collection: C-RPNs
    Config: configs/crpn_vgg16_2stages_bsbdv.py
    Metadata: {Training Data: BSBDV 2017}
  - Name: crpn_vgg16_3stages_bsbdv
    In Collection: C-RPNs
    Config: configs/crpn_vgg16_3stages_bsbdv.py
    Metadata: {Training Data: BSBDV 2017}
  - Name: crpn_vgg16_bsbdv
    In Collection: C-RPNs
    Config: configs/crpn_vgg16_bsbdv.py
    Metadata: {Training Data: BSBDV 2017}
  - Name: crpn_vgg16_caltech
    In Collection: C-RPNs
    Config: configs/crpn_vgg16_caltech.py
    Metadata: {Training Data: Caltech with ETH and TUD-Brussels}
  - Name: crpn_vgg16_citypersons
    In Collection: C-RPNs
    Config: configs/crpn_vgg16_citypersons.py
    Metadata: {Training Data: CityPersons}
  - Name: crpn_vgg16_demo
    In Collection: C-RPNs
    Config: configs/crpn_vgg16_demo.py
    Metadata: {Training Data: Synthetic scenes}
  - Name: crpn_vgg16_feature-chain_bsbdv
    In Collection: C-RPNs
    Config: configs/crpn_vgg16_feature-chain_bsbdv.py
    Metadata: {Training Data: BSBDV 2017}
  - Name: crpn_vgg16_no-chains_bsbdv
    In Collection: C-RPNs
    Config: configs/crpn_vgg16_no-chains_bsbdv.py
    Metadata: {Training Data: BSBDV 2017}
  - Name: crpn_vgg16_score-chain_bsbdv
    In Collection: C-RPNs
    Config: configs/crpn_vgg16_score-chain_bsbdv.py
    Metadata: {Training Data: BSBDV 2017}
  - Name: crpn_vgg16_voc
    In Collection: C-RPNs
    Config: configs/crpn_vgg16_voc.py
    Metadata: {Training Data: Pascal VOC 2007 and 2012}
  - Name: faster-rcnn_r50_fpn_bsbdv
    In Collection: mmcrpn baselines
    Config: configs/faster-rcnn_r50_fpn_bsbdv.py
    Metadata: {Training Data: BSBDV 2017}
  - Name: faster-rcnn_r50_fpn_coco
    In Collection: mmcrpn baselines
    Config: configs/faster-rcnn_r50_fpn_coco.py
    Metadata: {Training Data: COCO-format data}
  - Name: faster-rcnn_vgg16_10e_voc
    In Collection: mmcrpn baselines
    Config: configs/faster-rcnn_vgg16_10e_voc.py
    Metadata: {Training Data: Pascal VOC 2007 and 2012}
  - Name: faster-rcnn_vgg16_10e_voc07
    In Collection: mmcrpn baselines
    Config: configs/faster-rcnn_vgg16_10e_voc07.py
    Metadata: {Training Data: Pascal VOC 2007}
  - Name: faster-rcnn_vgg16_10e_voc12
    In Collection: mmcrpn baselines
    Config: configs/faster-rcnn_vgg16_10e_voc12.py
    Metadata: {Training Data: Pascal VOC 2012}
  - Name: faster-rcnn_vgg16_bsbdv
    In Collection: mmcrpn baselines
    Config: configs/faster-rcnn_vgg16_bsbdv.py
    Metadata: {Training Data: BSBDV 2017}
  - Name: faster-rcnn_vgg16_caltech
    In Collection: mmcrpn baselines
    Config: configs/faster-rcnn_vgg16_caltech.py
    Metadata: {Training Data: Caltech with ETH and TUD-Brussels}
  - Name: faster-rcnn_vgg16_citypersons
    In Collection: mmcrpn baselines
    Config: configs/faster-rcnn_vgg16_citypersons.py
    Metadata: {Training Data: CityPersons}
  - Name: faster-rcnn_vgg16_focal_10e_voc07
    In Collection: mmcrpn baselines
    Config: configs/faster-rcnn_vgg16_focal_10e_voc07.py
    Metadata: {Training Data: Pascal VOC 2007}
  - Name: faster-rcnn_vgg16_ohem_10e_voc07
    In Collection: mmcrpn baselines
    Config: configs/faster-rcnn_vgg16_ohem_10e_voc07.py
    Metadata: {Training Data: Pascal VOC 2007}
  - Name: faster-rcnn_vgg16_voc
    In Collection: mmcrpn baselines
    Config: configs/faster-rcnn_vgg16_voc.py
    Metadata: {Training Data: Pascal VOC 2007 and 2012}
  - Name: probanet_r50_fpn_coco
    In Collection: ProbaNet
    Config: configs/probanet_r50_fpn_coco.py
    Metadata: {Training Data: COCO-format data}
  - Name: probanet_rfcn_r101_voc
    In Collection: ProbaNet
    Config: configs/probanet_rfcn_r101_voc.py
    Metadata: {Training Data: Pascal VOC 2007 and 2012}
  - Name: probanet_rfcn_r101_voc07
    In Collection: ProbaNet
    Config: configs/probanet_rfcn_r101_voc07.py
    Metadata: {Training Data: Pascal VOC 2007}
  - Name: probanet_rfcn_r101_voc12
    In Collection: ProbaNet
    Config: configs/probanet_rfcn_r101_voc12.py
    Metadata: {Training Data: Pascal VOC 2012}
  - Name: probanet_vgg16_no-variance_voc07
    In Collection: ProbaNet
    Config: configs/probanet_vgg16_no-variance_voc07.py
    Metadata: {Training Data: Pascal VOC 2007}
  - Name: probanet_vgg16_voc
    In Collection: ProbaNet
    Config: configs/probanet_vgg16_voc.py
    Metadata: {Training Data: Pascal VOC 2007 and 2012}
  - Name: probanet_vgg16_voc07
    In Collection: ProbaNet
    Config: configs/probanet_vgg16_voc07.py
    Metadata: {Training Data: Pascal VOC 2007}
  - Name: probanet_vgg16_voc12
    In Collection: ProbaNet
    Config: configs/probanet_vgg16_voc12.py
    Metadata: {Training Data: Pascal VOC 2012}
  - Name: rfcn_r101_voc
    In Collection: mmcrpn baselines
    Config: configs/rfcn_r101_voc.py
    Metadata: {Training Data: Pascal VOC 2007 and 2012}
  - Name: rfcn_r101_voc07
    In Collection: mmcrpn baselines
    Config: configs/rfcn_r101_voc07.py
    Metadata: {Training Data: Pascal VOC 2007}
  - Name: rfcn_r101_voc12
    In Collection: mmcrpn baselines
    Config: configs/rfcn_r101_voc12.py
    Metadata: {Training Data: Pascal VOC 2012}
  - Name: rfcn_r50_bsbdv
    In Collection: mmcrpn baselines
    Config: configs/rfcn_r50_bsbdv.py
    Metadata: {Training Data: BSBDV 2017}
  - Name: ssd512_vgg16_bsbdv
    In Collection: mmcrpn baselines
    Config: configs/ssd512_vgg16_bsbdv.py
    Metadata: {Training Data: BSBDV 2017}
  - Name: ssd512_vgg16_voc
    In Collection: mmcrpn baselines
    Config: configs/ssd512_vgg16_voc.py
    Metadata: {Training Data: Pascal VOC 2007 and 2012}
