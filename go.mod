module github.com/tideline/tideline

go 1.25

require github.com/tideline/tideline/runtime v0.0.0

replace github.com/tideline/tideline/runtime => ./runtime
