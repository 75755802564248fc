package trainer

import "github.com/tideline/tideline/runtime/internal/policyfile"

// The file format's name and newest version, and how the names of a policy's two networks' tensors start.
const (
	PolicyFormat        = policyfile.Format
	NewestPolicyVersion = policyfile.NewestVersion
	NetworkTensors      = policyfile.Layers
	ForecasterTensors   = policyfile.Forecaster
)
