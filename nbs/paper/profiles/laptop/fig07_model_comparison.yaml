run_names: [vit_b, dino_b, siglip]
classes: [tabby, tiger cat, Persian cat, Siamese cat, Egyptian cat]
photos: 100
