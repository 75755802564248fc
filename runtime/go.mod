module github.com/tideline/tideline/runtime

go 1.22
