run_names: [clip16, dino, vit]
classes: [tabby, tiger cat, Persian cat, Siamese cat, Egyptian cat]
photos: 2000
