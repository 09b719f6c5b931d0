package collector

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// isPathKey goes by a key's name, so that each part's configuration follows the rule without knowing of it.
func isPathKey(key string) bool {
	return strings.HasSuffix(key, "_file") || strings.HasSuffix(key, "_dir") || strings.HasSuffix(key, "_socket") ||
		slices.Contains([]string{"file", "file_sd", "plan", "profiles", "sysfs", "procfs", "kubeconfig", "conf", "socket"}, key)
}

// resolvePaths makes every path under a key relative to dir, the folder of the configuration file.
func resolvePaths(v reflect.Value, key, dir string) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			resolvePaths(v.Elem(), key, dir)
		}
	case reflect.Slice:
		for i := range v.Len() {
			resolvePaths(v.Index(i), key, dir)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); field.IsExported() {
				resolvePaths(value, name, dir)
			}
		}
	case reflect.String:
		if isPathKey(key) && v.String() != "" {
			v.SetString(resolvePath(v.String(), dir))
		}
	}
}

func resolvePath(path, dir string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		if err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
