classes: [tabby, tiger cat, Persian cat, Siamese cat, Egyptian cat]
photos: 100
