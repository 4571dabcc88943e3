photos: [espresso, tabby cat, rocket, astronaut, tripod, coins]
layers: [0, 2, 4, 6, 8, 10]
classes: [tabby, tiger cat, Persian cat, Siamese cat, Egyptian cat]
