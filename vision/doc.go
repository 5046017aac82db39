// Package vision converts between images and tensors, and prepares them for vision models as torchvision does.
//
//	x := vision.ImageNet().Apply(s, s.Adopt(vision.FromImage(picture))) // float32[3, 224, 224]
//
// An image is a tensor with sizes [channels, height, width]. Integers run from 0 to 255, and floats from 0 to 1.
// The transforms also take a batch of images, and run on whichever device it is on.
package vision
