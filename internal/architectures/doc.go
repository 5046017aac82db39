// Package architectures tests the loader and the operators on models that were not written with them in mind.
//
// export.py saves small models of many architectures from torchvision and transformers, with PyTorch's
// results. The test runs those that it finds in the folder $ATEN_ARCHITECTURES. "make architectures" does both.
package architectures
