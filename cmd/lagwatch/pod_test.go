package main

import (
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"lagwatch/internal/kafka/kafkatest"
)

// This file does as much of a kubelet's work as the tests of the manifests need.

// An object has those fields of a Kubernetes object that the tests read.
type object struct {
	Kind     string
	Metadata struct{ Name string }
	Data     map[string]string
	Spec     struct {
		Template             podTemplate
		VolumeClaimTemplates []object `yaml:"volumeClaimTemplates"`
	}
}

type podTemplate struct {
	Metadata struct{ Annotations map[string]string }
	Spec     struct {
		Containers []container
		Volumes    []volume
	}
}

type container struct {
	Args  []string
	Ports []struct {
		Name   string
		Number string `yaml:"containerPort"`
	}
	Mounts []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
	Liveness  probe `yaml:"livenessProbe"`
	Readiness probe `yaml:"readinessProbe"`
}

type probe struct {
	Get struct{ Path, Port string } `yaml:"httpGet"`
}

type volume struct {
	Name      string
	ConfigMap *volumeSource `yaml:"configMap"`
	Secret    *volumeSource
	Projected struct{ Sources []volume }
}

type volumeSource struct {
	Name       string
	SecretName string `yaml:"secretName"`
	Optional   bool
	Items      []struct{ Key, Path string }
}

type manifest []object

func parseManifest(t *testing.T, text string) (objects manifest) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var o object
		err := decoder.Decode(&o)
		if errors.Is(err, io.EOF) {
			return objects
		}
		must(t, err)
		objects = append(objects, o)
	}
}

func (m manifest) workload() object {
	return m[slices.IndexFunc(m, func(o object) bool { return o.Kind == "StatefulSet" || o.Kind == "Deployment" })]
}

// files gives what a volume holds, by path. It fails where the pod would not start.
func (m manifest) files(t *testing.T, v volume) map[string]string {
	files := map[string]string{}
	for _, part := range v.Projected.Sources {
		maps.Copy(files, m.files(t, part))
	}
	for kind, source := range map[string]*volumeSource{"ConfigMap": v.ConfigMap, "Secret": v.Secret} {
		if source == nil {
			continue
		}
		name := source.Name + source.SecretName
		i := slices.IndexFunc(m, func(o object) bool { return o.Kind == kind && o.Metadata.Name == name })
		switch {
		case i < 0 && !source.Optional:
			t.Fatalf("the pod waits for the %s %s", kind, name)
		case i < 0:
		case source.Items == nil:
			maps.Copy(files, m[i].Data)
		default:
			for _, item := range source.Items {
				files[item.Path] = m[i].Data[item.Key]
			}
		}
	}
	return files
}

// A pod is a manifest's container, with its volumes under a folder that stands for its root.
type pod struct {
	container
	root  string
	addrs map[string]string // on loopback, by the port's name
}

func newPod(t *testing.T, m manifest) pod {
	spec := m.workload().Spec
	p := pod{container: spec.Template.Spec.Containers[0], root: t.TempDir(), addrs: map[string]string{}}
	volumes := spec.Template.Spec.Volumes
	for _, claim := range spec.VolumeClaimTemplates {
		volumes = append(volumes, volume{Name: claim.Metadata.Name})
	}
	for _, mount := range p.Mounts {
		i := slices.IndexFunc(volumes, func(v volume) bool { return v.Name == mount.Name })
		if i < 0 {
			t.Fatalf("there is no volume %s", mount.Name)
		}
		mountFiles(t, p.root+mount.Path, m.files(t, volumes[i]))
	}
	for _, port := range p.Ports {
		p.addrs[port.Name] = kafkatest.FreeAddr(t)
	}
	return p
}

// mountFiles puts the files in a hidden folder, and links to them through ..data.
func mountFiles(t *testing.T, dir string, files map[string]string) {
	const version = "..2026_01_31"
	must(t, os.MkdirAll(filepath.Join(dir, version), 0o700))
	must(t, os.Symlink(version, filepath.Join(dir, "..data")))
	for name, text := range files {
		writeFile(t, filepath.Join(dir, version, name), text)
		must(t, os.Symlink(filepath.Join("..data", name), filepath.Join(dir, name)))
	}
}

func (p pod) configFile() string { return p.root + "/etc/lagwatch/config/lagwatch.yaml" }

// start runs the container's command, with its ports on loopback and its paths under the root.
func (p pod) start(t *testing.T, podIP string) {
	changes := []string{"$(POD_IP)", podIP, "/etc/", p.root + "/etc/", "/var/", p.root + "/var/"}
	for _, port := range p.Ports {
		changes = append(changes, ":"+port.Number, p.addrs[port.Name])
	}
	cmd := lagwatch()
	for _, arg := range p.Args {
		cmd.Args = append(cmd.Args, strings.NewReplacer(changes...).Replace(arg))
	}
	// The image sets these two.
	cmd.Env = append(os.Environ(), "LAGWATCH_LISTEN="+p.addrs["http"], "LAGWATCH_DATA_DIR="+p.root+"/var/lib/lagwatch")
	background(t, cmd)
}

func (p pod) urlOf(check probe) string { return "http://" + p.addrs[check.Get.Port] + check.Get.Path }
