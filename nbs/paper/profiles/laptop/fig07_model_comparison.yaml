run_names: [clip16, dino_b, vit_b]
classes: [tabby, tiger cat, Persian cat, Siamese cat, Egyptian cat]
photos: 100
